openapi: 3.0.3
info: {title: Shelves, version: "1"}
paths:
  /shelves/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      summary: Read a shelf
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [NO, SE], default: NO}}
        - {name: since, in: query, schema: {type: string, example: 2024-05-01}}
        - {name: X-Key, in: header, required: true, schema: {type: string}}
      responses:
        200:
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Shelf"}
    put:
      operationId: replaceShelf
      parameters:
        - {name: label, in: query, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Shelf"}
  /shelves:
    post:
      operationId: addShelf
      requestBody: {$ref: "#/components/requestBodies/Shelf"}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  parameters:
    Id: {name: id, in: path, description: Which shelf, schema: {type: integer}}
  requestBodies:
    Shelf:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Shelf"}
  schemas:
    Shelf:
      allOf:
        - required: [id]
          properties:
            id: {type: integer, readOnly: true}
        - required: [label]
          properties:
            label: {type: string, nullable: true}
            parent: {$ref: "#/components/schemas/Shelf"}
