"""The HTTP API. A route parses and authorises a request, calls a service, and responds."""
