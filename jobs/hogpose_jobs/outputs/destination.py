"""Where a job's results go: checked before the work, and written after it."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.outputs import descriptors
from hogpose_jobs.outputs.parts import check_folder, write_parts
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.schema import DESCRIPTOR
from hogpose_jobs.outputs.tables import FORMATS, description
from hogpose_jobs.state.ledger import Ledger
from hogpose_jobs.state.record import state_folder
from hogpose_jobs.storage.locations import resolved, shown, suffix_of
from hogpose_jobs.storage.reading import find, open_file
from hogpose_jobs.storage.stores import check_replaceable
from hogpose_jobs.storage.writing import remove_folder, replacing, replacing_folder


def _stamp(location: str) -> str:
    return facts.stamp if (facts := find(location)) else ""


@dataclass(frozen=True)
class Destination:
    table: str
    pictures: PictureFolders
    descriptors: str | None = None
    overwrite: bool = False

    def holds(self, location: str) -> bool:
        """Say whether a file is one of this job's own results."""
        return (
            location == self.table or location.startswith(f"{self.table}/") or self.pictures.holds(location)
        )

    def check(self, names: list[str]) -> None:
        """Refuse a name of no known format, and a place that holds something other than an earlier result."""
        suffix, facts, table = suffix_of(self.table), find(self.table), shown(self.table)
        if suffix and (suffix not in FORMATS or (facts and facts.kind != "file")):
            raise SettingError(
                f"the output must end in {', '.join(FORMATS)} or, for a folder, have no suffix: {table}"
            )
        if not suffix:
            check_folder(self.table)
        if facts and not self.overwrite:
            if resolved(self.table) in map(resolved, names):
                raise JobError(f"{table} is also an input; choose another name, or pass --overwrite")
            if suffix and facts.size and not FORMATS[suffix].is_ours(open_file(self.table, facts.size)):
                raise JobError(
                    f"{table} exists and is not a hogpose table; choose another name, or pass --overwrite"
                )
        if self.descriptors:
            store, table = f"{resolved(self.descriptors)}/", f"{resolved(self.table)}/"
            others = (table, *(f"{resolved(folder)}/" for folder in self.pictures.folders.values()))
            if store.startswith(table) or any(other.startswith(store) for other in others):
                raise SettingError(
                    "the descriptors need a place of their own, apart from the table and the pictures"
                )
            check_replaceable(self.descriptors, descriptors.FORMAT, descriptors.ARRAYS)

    def write(self, ledger: Ledger, made_with: Mapping[str, Any], descriptor_length: int) -> None:
        """Write what is not already there as the ledger has it. The descriptors follow the table at once."""
        self.check([])
        about, suffix = description(made_with), suffix_of(self.table)
        digest = next(ledger.spans()).digest if suffix or self.descriptors else ""
        # Their stamps show whether the results are still as they were written.
        table, store = self.table if suffix else None, self.descriptors and f"{self.descriptors}/zarr.json"
        stale = [
            own
            for own in (table, store)
            if own and ledger.record.written.get(shown(own)) != [digest, _stamp(own)]
        ]
        with ExitStack() as stack:
            if self.descriptors and store in stale:
                drafts = f"{state_folder(self.descriptors)}-drafts"
                remove_folder(drafts)
                stack.callback(remove_folder, drafts)
                folder = stack.enter_context(replacing_folder(resolved(self.descriptors), drafts))
                descriptors.write_descriptors(
                    folder, ledger.rows(columns=(DESCRIPTOR,)), descriptor_length, made_with
                )
            if not suffix:
                write_parts(ledger, about)
            elif table in stale:
                with replacing(self.table, ledger.drafts) as file:
                    FORMATS[suffix].write(ledger.rows, file, about)
                    ledger.confirm()
        ledger.record.written.update({shown(own): [digest, _stamp(own)] for own in stale})
