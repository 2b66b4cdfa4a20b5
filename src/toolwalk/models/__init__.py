"""Chat and embedding models. Heavy libraries load only in the module that needs them."""
