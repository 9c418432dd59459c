"""The rules of a site. Each function works inside the transaction that it is given."""
