"""Tools in: from files of any known format to `Tool` records."""

from toolwalk.catalog.catalog import Catalog

__all__ = ["Catalog"]
