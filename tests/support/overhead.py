"""Made-up overhead images, and writers of labelled data. Boxes count from a pixel's corner."""

import json

import numpy as np
from PIL import Image

CLASSES = ("hut", "pond")
COLOURS = ((230, 60, 40), (40, 90, 240))


def village(seed, width=96, height=64, count=4):
    """Rectangles on noisy grass, and a row of x1, y1, x2, y2 and class for each."""
    rng = np.random.default_rng(seed)
    rgb = rng.normal((70, 120, 60), 6, (height, width, 3)).astype(np.uint8)
    boxes = []
    for plot in rng.permutation(width // 32 * (height // 32))[:count]:
        corner = np.array(divmod(plot, height // 32)) * 32 + rng.integers(2, 14, 2)
        (x1, y1), (x2, y2), kind = corner, corner + rng.integers(8, 17, 2), len(boxes) % 2
        rgb[y1:y2, x1:x2] = COLOURS[kind]
        boxes.append([int(value) for value in (x1, y1, x2, y2, kind)])
    return rgb, boxes


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    else:
        Image.fromarray(content).save(path, quality=98)
    return path


def write_coco(file, images_folder, scenes, classes=CLASSES):
    content = {"images": [], "annotations": []}
    content["categories"] = [{"id": 7 + 2 * kind, "name": name} for kind, name in enumerate(classes)]
    for number, (rgb, boxes) in enumerate(scenes):
        name = save(images_folder / f"{number}.png", rgb).name
        content["images"].append(
            {"id": 50 - number, "file_name": name, "width": rgb.shape[1], "height": len(rgb)}
        )
        content["annotations"] += [
            {"image_id": 50 - number, "category_id": 7 + 2 * int(kind), "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for x1, y1, x2, y2, kind in boxes
        ]
    return save(file, json.dumps(content))


def write_yolo(images_folder, labels_folder, scenes):
    for number, (rgb, boxes) in enumerate(scenes):
        save(images_folder / f"{number}.png", rgb)
        height, width = rgb.shape[:2]
        lines = [
            f"{kind} {(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height} "
            f"{(x2 - x1) / width} {(y2 - y1) / height}\n"
            for x1, y1, x2, y2, kind in boxes
        ]
        if lines:
            save(labels_folder / f"{number}.txt", "".join(lines))


def write_nwpu(folder, scenes):
    for number, (rgb, boxes) in enumerate(scenes, 1):
        save(folder / "positive image set" / f"{number:03}.jpg", rgb)
        lines = (f"({x1:3},{y1:3}),({x2:3},{y2:3}),{kind + 1} \r\n" for x1, y1, x2, y2, kind in boxes)
        save(folder / "ground truth" / f"{number:03}.txt", "".join(lines))
