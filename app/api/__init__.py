"""The HTTP interface: parse, authorise, call a service, present."""
