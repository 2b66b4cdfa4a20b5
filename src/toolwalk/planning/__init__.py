"""From a catalog to the plan of one conversation: function graph, chain, scenario."""
