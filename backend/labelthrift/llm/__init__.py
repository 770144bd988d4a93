"""An LLM as the first annotator: what it is asked, and what is made of its replies."""
