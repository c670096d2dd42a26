"""The one GraphQL schema, from which REST, OpenAPI and the command's options derive."""
