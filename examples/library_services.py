"""Two small real services for real_tools.py: an MCP server and an HTTP API.

Usage: python examples/library_services.py mcp|http PORT
"""

import sys

from aiohttp import web
from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel

TEXT = {"type": "string"}
OPENAPI = {
    "openapi": "3.1.0",
    "info": {"title": "Shelves", "version": "1"},
    "paths": {
        "/shelves/{book_id}": {
            "get": {
                "operationId": "get_shelf",
                "summary": "Find the shelf that a book is on.",
                "parameters": [
                    {
                        "name": "book_id",
                        "in": "path",
                        "description": "ID of the book",
                        "schema": TEXT,
                    }
                ],
                "responses": {
                    "200": {
                        "content": {"application/json": {"schema": {"properties": {"shelf": TEXT}}}}
                    }
                },
            }
        }
    },
}


class Book(BaseModel):
    book_id: str
    title: str


def search_books(title: str) -> Book:
    """Search for a book by its title."""
    return Book(book_id=f"B-{sum(title.encode())}", title=title)


async def get_shelf(request: web.Request) -> web.Response:
    return web.json_response(
        {"shelf": f"Aisle {sum(request.match_info['book_id'].encode()) % 9 + 1}"}
    )


def main(kind: str, port: str) -> None:
    if kind == "mcp":
        server = MCPServer("library", log_level="ERROR")
        server.tool(annotations=ToolAnnotations(read_only_hint=True))(search_books)
        server.run("streamable-http", port=int(port))
    else:
        app = web.Application()
        app.router.add_get("/shelves/{book_id}", get_shelf)
        web.run_app(app, host="127.0.0.1", port=int(port), print=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
