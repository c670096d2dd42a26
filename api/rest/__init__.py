"""The REST routes and the OpenAPI document, which derive from the schema."""
