// Without `validatorUrl: null`, Swagger UI may send our address to its makers.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null });
