"""The generated OpenAPI document and GraphQL SDL."""
