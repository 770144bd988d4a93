"""When and where chores run: the scheduler, its runners, and the three kinds of chore."""
