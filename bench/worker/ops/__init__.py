"""How each built-in op is called, and what it should give."""

from bench.worker.ops import batch_norm, conv, linear, pooling, sparse

RECIPES = {
    name: recipe
    for module in (conv, pooling, batch_norm, linear, sparse)
    for name, recipe in module.RECIPES.items()
}
