"""A site's rules and transactions, with one package for each feature.

In every feature, `service.py` has the main use cases, `schemas.py` the values that they take and
return, and `errors.py` the errors that they raise. Any other file is named for its one job.
"""
