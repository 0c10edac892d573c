import json

import numpy as np
import pytest
from PIL import Image
from skysieve.host.errors import SkySieveError
from skysieve.scenes.overhead.sets import hold_back, read_box_set, read_rgb
from support.overhead import CLASSES, save, village, write_coco, write_nwpu, write_yolo

TRAIN, TEST = [village(0), village(1, count=0), village(2)], [village(3), village(4)]


def coco_itself(root):
    for part, scenes in (("train2017", TRAIN), ("val2017", TEST)):
        write_coco(root / "annotations" / f"instances_{part}.json", root / part, scenes)
        save(root / "annotations" / f"captions_{part}.json", "{}")


def coco_from_roboflow(root):
    for part, scenes in (("train", TRAIN), ("valid", TEST[:1]), ("test", TEST)):
        write_coco(root / part / "_annotations.coco.json", root / part, scenes)


def coco_with_images_by_part(root):
    for part, scenes in (("train", TRAIN), ("validation", TEST)):
        write_coco(root / f"{part}.json", root / "images" / part, scenes)


def yolo_with_classes_txt(root):
    for part, scenes in (("train", TRAIN), ("val", TEST)):
        write_yolo(root / "images" / part, root / "labels" / part, scenes)
    save(root / "classes.txt", "\ufeffhut\r\npond \r\n\r\n")


def yolo_from_ultralytics(root):
    yolo_with_classes_txt(root)
    save(root / "val.txt", "./images/val/0.png\n./images/val/1.png\n")
    save(
        root / "huts.yaml",
        "path: /elsewhere\ntrain: [images/train]\nval: val.txt\ntest:\nnames: {1: pond, 0: hut}",
    )


def yolo_from_roboflow(root):
    for part, scenes in (("train", TRAIN), ("valid", TEST)):
        write_yolo(root / part / "images", root / part / "labels", scenes)
    save(root / "data.yaml", "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['hut', 'pond']")


def rows(image, classes=CLASSES):
    boxes = image.boxes(classes)
    return np.column_stack([boxes.edges, boxes.kinds])


@pytest.mark.parametrize(
    "write",
    [
        coco_itself,
        coco_from_roboflow,
        coco_with_images_by_part,
        yolo_with_classes_txt,
        yolo_from_ultralytics,
        yolo_from_roboflow,
    ],
)
def test_each_layout_gives_the_same_parts(tmp_path, write):
    write(tmp_path)
    for training, scenes in ((True, TRAIN), (False, TEST)):
        found = read_box_set(tmp_path, training=training)
        assert (found.classes, found.scale) == (CLASSES, 1)
        for image, (rgb, boxes) in zip(found.images, scenes, strict=True):
            assert np.array_equal(read_rgb(image), rgb)
            assert rows(image) == pytest.approx(np.reshape(boxes, (-1, 5)) - [0.5, 0.5, 0.5, 0.5, 0])


def test_nwpu_with_and_without_lists(tmp_path):
    def names(training, path=tmp_path):
        return [
            image.path.parent.name[0] + image.path.stem
            for image in read_box_set(path, training=training).images
        ]

    write_nwpu(tmp_path, TRAIN)
    save(tmp_path / "negative image set" / "001.jpg", TEST[0][0])
    assert names(True) == names(False) == ["p001", "p002", "p003", "n001"]
    save(tmp_path / "test.txt", "2\r\n")
    assert (names(True), names(False)) == (["p001", "p003", "n001"], ["p002"])
    save(tmp_path / "train.txt", "001.jpg\n")
    assert (names(True), names(False, tmp_path / "train.txt")) == (["p001", "n001"], ["p001"])

    found = read_box_set(tmp_path, training=True)
    assert rows(found.images[0], found.classes).tolist() == TRAIN[0][1]
    assert not found.images[1].labels
    assert found.scale == 0.25 and "research use only" in found.source


def test_a_yolo_polygon_gives_its_box_and_labels_may_lie_beside_images(tmp_path):
    save(tmp_path / "a.png", TRAIN[0][0])
    save(tmp_path / "a.txt", "1 0.25 0.5 0.5 0.25 0.75 0.75\n")
    save(tmp_path / "obj.names", "hut\nStorage_Tank")
    (image,) = read_box_set(tmp_path, training=True).images
    assert rows(image, ["storage-tank"]).tolist() == [[23.5, 15.5, 71.5, 47.5, 0]]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("labels/train/0.txt", "0 48 32 10 10", "0.txt, line 1: positions must be shares"),
        ("labels/train/0.txt", "0 nan .5 .1 .1", "positions must be shares"),
        ("labels/train/0.txt", "\n2 .5 .5 .1 .1", "line 2: no class has the number 2"),
        ("labels/train/0.txt", "0 0,5 0,5 0,1 0,1", "is not 'class x y width height'"),
        ("labels/train/0.txt", "0 .5 .5 .1 .1 .9", "is not 'class x y width height'"),
        ("images/train/0.png", "text", "0.png: not a FITS, TIFF, PNG, JPEG, SER or video file"),
        ("classes.txt", "hut\nHut", "two classes have one name"),
        ("data.yaml", "train: images/train", "not a YOLO data file"),
        ("data.yaml", "train: gone\nnames: [a]", "gone, which does not exist"),
        ("data.yaml", "val: images/val\ntest: images/val\nnames: [a, b]", "no train part, only val, test"),
        ("ground truth/001.txt", "", "has no image"),
    ],
)
def test_faults_in_a_yolo_set_are_named(tmp_path, file, text, message):
    yolo_with_classes_txt(tmp_path)
    save(tmp_path / file, text)
    with pytest.raises(SkySieveError, match=message):
        read_box_set(tmp_path, training=True)


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("annotations", {"category_id": 1}, "category_id 1, and one is not listed"),
        ("annotations", {"bbox": [9, 9, -3, 2]}, r"is not \[x, y, width, height\]"),
        ("annotations", {"bbox": None}, "not COCO labels"),
        ("categories", {"name": None}, "a class has no name"),
        ("images", {"id": 49}, "have one id"),
        ("images", {"file_name": "gone.png"}, "found its image 'gone.png' in none of"),
        ("images", {"width": 48}, "it is 96x64, but its labels are for 48x64"),
    ],
)
def test_faults_in_a_coco_file_are_named(tmp_path, table, change, message):
    file = write_coco(tmp_path / "labels.json", tmp_path / "images", TRAIN)
    content = json.loads(file.read_text())
    content[table][0].update(change)
    save(file, json.dumps(content))
    with pytest.raises(SkySieveError, match=message):
        read_rgb(read_box_set(file, training=True).images[0])


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("ground truth/001.txt", "(1,2),(3,4),11", r"line 1: .* is not \(x1,y1\)"),
        ("ground truth/001.txt", "(5,2),(3,4),1", "top-left corner must come first"),
        ("train.txt", "001\n009", "line 2: .* no image named '009'"),
    ],
)
def test_faults_in_nwpu_are_named(tmp_path, file, text, message):
    write_nwpu(tmp_path, TRAIN)
    save(tmp_path / file, text)
    with pytest.raises(SkySieveError, match=message):
        read_box_set(tmp_path, training=True)


def test_a_photograph_that_its_tag_turns_is_refused(tmp_path):
    tags = Image.Exif()
    tags[0x112] = 3
    Image.fromarray(TRAIN[0][0]).save(tmp_path / "a.jpg", exif=tags)
    save(tmp_path / "classes.txt", "hut")
    with pytest.raises(SkySieveError, match="EXIF tag turns it"):
        read_rgb(read_box_set(tmp_path, training=True).images[0])


def test_a_folder_of_bare_images_is_refused(tmp_path):
    save(tmp_path / "a.png", TRAIN[0][0])
    with pytest.raises(SkySieveError, match="found no labelled boxes"):
        read_box_set(tmp_path, training=True)


def test_each_class_is_held_back_in_proportion(tmp_path):
    write_coco(tmp_path / "a.json", tmp_path, [village(n, count=2 if n % 4 == 0 else 1) for n in range(16)])
    trained, held = hold_back(read_box_set(tmp_path, training=True).images, CLASSES, 0.25)
    assert sorted(len(image.labels) for image in held) == [1, 1, 1, 2]
    assert len(trained) == 12 and not {i.path for i in trained} & {i.path for i in held}
