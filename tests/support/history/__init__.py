"""Records what concurrent clients sent and got, and looks for a serial order that explains it.

    workload.py   the clients, which record an Operation for each command, transaction or script
    model.py      what each of those does to the data, when it runs alone
    search.py     the search for the order

To add a command, give it a method in model.py and a line in workload.py.
"""
