// Starts Swagger UI, without the badge that would send our address to an online validator.

window.SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null });
