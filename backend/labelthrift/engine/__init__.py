"""The round that live projects and simulations share: values in, values out."""
