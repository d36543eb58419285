"""Something small for the sample workflows to work on."""


def greet(name: str) -> str:
    return f"Hello, {name}!"


def initials(name: str) -> str:
    return "".join(word[0].upper() for word in name.split(" "))
