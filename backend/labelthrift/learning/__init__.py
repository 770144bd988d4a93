"""From annotations to models, for each kind of job."""
