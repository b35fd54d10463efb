from charts.generate import CHART, generated_files, generated_on_disk

wanted = generated_files()
for name in generated_on_disk().keys() - wanted.keys():
    (CHART / name).unlink()
for name, text in wanted.items():
    (CHART / name).parent.mkdir(exist_ok=True)
    (CHART / name).write_text(text)
