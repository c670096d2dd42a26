"""What endpoints note in a request's scope, for its count and its line in the log."""

# The name of its token.
CALLER = "corehours.caller"
# How its answer was found.
CACHE = "corehours.cache"
