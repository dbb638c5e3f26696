"""Tables in and out: reading, checking, and laying trials out as arrays."""
