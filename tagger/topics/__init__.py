"""Topic discovery, keyword proposals and the label audit, as a site uses them."""
