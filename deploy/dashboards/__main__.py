from .files import FOLDER, rendered

for old in FOLDER.glob("*.json"):
    old.unlink()
for name, text in rendered().items():
    (FOLDER / name).write_text(text)
