"""When and where jobs run: the scheduler, its runners, and the three kinds of job."""
