"""Tables, queries, vector search, encryption and the embedded Postgres."""
