from tagger.ml.scoring import Tag


def weighed(scorer, title, body, tag):
    texts = {"title": title, "body": body}
    return {
        (w.field, texts[w.field][w.start : w.end]): w.weight for w in scorer.word_weights(title, body, tag)
    }


def test_names_keywords_and_negative_keywords(world):
    tags = [Tag("a", "Apple", keywords=("iPhone",), negative_keywords=("fruit", "pie crust"))]
    weights = weighed(world.scorer(world.fit(), tags), "Apple's year", "iPhones, fruit and pie", 0)
    assert weights == {("title", "Apple's"): 1, ("body", "iPhones"): 1, ("body", "fruit"): -1}


def test_words_that_labels_taught(world):
    titles = [f"{title} kiosk" if i % 5 == 0 else title for i, title in enumerate(world.titles(100))]
    tags = [*world.tags, Tag("desk", "Desk")]
    labels = world.labels([[i % 6, 6] if i % 5 == 0 else [i % 6] for i in range(100)], 7)
    weights = weighed(world.scorer(world.fit(tags, titles, labels), tags), "rocket kiosk launch", "", 6)
    assert max(weights, key=weights.get) == ("title", "kiosk")
