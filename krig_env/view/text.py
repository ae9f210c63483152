def describe(s):
    return str(s)
