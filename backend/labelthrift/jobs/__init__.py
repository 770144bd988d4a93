"""When and where work runs: the scheduler, its runners, and the three kinds of job."""
