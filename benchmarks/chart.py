"""The plot of the peers suite."""

from hogpose_jobs.studies.plots import panels


def speed_against_error(figures):
    """A panel for each contest, with a point for each program that has a time and an error."""
    contests = {}
    for name, value in figures.items():
        if name.count(": ") >= 2:
            title, program, measure = name.rsplit(": ", 2)
            contests.setdefault(title, {}).setdefault(program, {})[measure.split()[0].rstrip(",")] = value
    figure, (row,) = panels(len(contests))
    for axes, (title, programs) in zip(row, contests.items(), strict=True):
        for program, own in programs.items():
            if (error := own.get("error", own.get("gap"))) is not None:
                axes.plot(1e3 / own["ms"], error, "o", label=f"{program} (finds {own['found']:.0f}%)")
        axes.set(title=title, xlabel="a second, on one core", ylabel="on the faces that all find, °")
        axes.set(xlim=(0, 1.1 * axes.get_xlim()[1]), ylim=(0, 1.2 * axes.get_ylim()[1]))
        axes.legend(loc="lower left")
    return figure
