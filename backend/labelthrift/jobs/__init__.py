"""When and where jobs run: the scheduler, its runners, and a module for each kind of job."""
