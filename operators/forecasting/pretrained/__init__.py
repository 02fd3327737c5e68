"""A pretrained model beside a task's own. It is too slow for the owner's step, so it is asked outside it.

`member.py` is the way in. The daemon loads the model, and docs/models/pretrained.md has the method.
"""
