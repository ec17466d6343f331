import argparse

import pytest

from tagger.files import FileError, add_file_arguments, file_options, read_tags


def options(*arguments):
    parser = argparse.ArgumentParser()
    add_file_arguments(parser)
    return file_options(vars(parser.parse_args(arguments)))


@pytest.mark.parametrize(
    "header",
    [
        "Question ID,Post ID,Question Title,Label,Description,Categories,Open Time,Scheduled Close Time",
        "ifp_id,q_type,q_text,short_title,q_desc,Tags_list,date_start,date_to_close",
        "id,slug,question,name,text,topics,createdTime,closeTime",
    ],
)
def test_other_platforms_column_names(read, header):
    (row,) = read("q.csv", f"{header}\n1,2,Title,Other,Body,Tag,2024-01-01,2025-01-01")
    assert (row.id, row.title, row.body, row.tags) == ("1", "Title", "Body", ["Tag"])
    assert (row.created.year, row.closes.year) == (2024, 2025)


def test_chosen_columns_win_and_may_be_joined(read):
    chosen = options("--column", "title=frage", "--column", "body=title", "--column", "body=Rules")
    (row,) = read("q.csv", "Frage,title,Rules,tag 1,tag 2,tag 3\nA,B,C,x,y,X", **chosen)
    assert (row.id, row.title, row.body, row.tags) == (None, "A", "B\n\nC", ["x", "y"])
    assert row.given == {"title", "body", "tags"}


@pytest.mark.parametrize(("name", "content"), [("q.csv", "title\nA"), ("q.jsonl", '{"title": "A"}')])
def test_mistyped_choices_are_refused(refusal, name, content):
    assert "--column names 'Tagz'" in refusal(name, content, **options("--column", "tags=Tagz"))
    assert "'tagz' is not a field" in refusal(name, content, **options("--column", "tagz=title"))


def test_the_report_says_what_was_ignored(read):
    notes = []
    read("q.csv", "Question,Themen\nA,B", report=notes.append)
    assert notes == ["Columns read: title=Question. Ignored: 'Themen'."]


def test_a_tag_file_tells_empty_from_absent(write):
    content = "Tag,Keywords,Negative keywords,Mode\nApple,iPhone; Mac,fruit,Suggest only\nSpace,,,\n"
    apple, space = read_tags(write("t.csv", content))
    assert (apple.keywords, apple.negative_keywords, apple.mode) == (["iPhone", "Mac"], ["fruit"], "suggest")
    assert (space.description, space.keywords, space.mode) == (None, [], None)


@pytest.mark.parametrize("content", ['["A", "B"]', '{"tags": ["A", "B"]}', '{"tags": [{"name": "A"}, "B"]}'])
def test_tags_may_be_bare_names(write, content):
    assert [row.name for row in read_tags(write("t.json", content))] == ["A", "B"]


def test_an_unknown_mode_is_refused(write):
    with pytest.raises(FileError, match="line 2, mode: 'often' is not one of"):
        list(read_tags(write("t.csv", "name,mode\nA,often")))


@pytest.mark.parametrize(
    "content", ["id,title,body\n1,Rain,Soon\n", "question,tags\nRain,Weather\n", "title\nWill it rain?\n"]
)
def test_questions_are_not_read_as_tags(write, content):
    with pytest.raises(FileError, match="looks like a file of questions"):
        list(read_tags(write("tags.csv", content)))


def test_tags_may_have_titles(write):
    assert [row.name for row in read_tags(write("a.csv", "id,title,description\n1,Rain,Wet\n"))] == ["Rain"]
    chosen = read_tags(write("b.csv", "title,body\nWhy?,\n"), columns=[("name", "title")])
    assert [row.name for row in chosen] == ["Why?"]
