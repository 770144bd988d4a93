"""A CRF on the sparse word features and a frozen encoder's vectors."""
