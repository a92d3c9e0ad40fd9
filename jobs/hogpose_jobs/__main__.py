from hogpose_jobs.cli import main

raise SystemExit(main())
