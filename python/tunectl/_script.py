"""Stands for the user's script in the processes that a trial starts with `multiprocessing`.

Unless they are forked, they run this module as their `__main__`, and look in it for the script's
functions and classes. So it defines no name that a script might.
"""


def __getattr__(name: str) -> object:
    from . import _trial

    if name.startswith("__") or name not in (of_script := _trial.load()[1]):
        raise AttributeError(f"the function of `tune` takes no {name!r} from its script")
    return of_script[name]
