"""Sends the same random commands to Ondol and to Redis, and compares replies and datasets.

To cover more commands, add a file to tests/peers/families that defines FAMILY:

    FAMILY = Family(
        groups=["hash"],
        type="hash",
        sample="HSET key field value",
        contents=[Command("HGETALL key", unordered_pairs)],
        values={"field": mostly(["a", "b", "c"], numbered("f", 600))},
        setup=resize([0, 3, 512, 513], add=..., remove=...),
        commands=[
            Command("HSET key (field value)...", weight=4),
            "HINCRBY key field integer",
            Command("HTTL key FIELDS #field...", ttl_s),
        ],
    )

family.py explains the fields, syntax.py the descriptions, values.py the words that all families
can use, and normalisers.py how to compare replies that may rightly differ.
"""
