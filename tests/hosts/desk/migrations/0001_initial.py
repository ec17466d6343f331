import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("text", models.CharField(max_length=100)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("slug", models.SlugField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Article",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("heading", models.TextField()),
                ("content", models.TextField(blank=True)),
                ("labels", models.ManyToManyField(blank=True, to="desk.label")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("subject", models.TextField()),
                ("details", models.TextField(blank=True)),
                ("teams", models.ManyToManyField(blank=True, to="desk.team")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TicketLabel",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("weight", models.IntegerField()),
                ("added", models.DateTimeField(auto_now_add=True)),
                ("label", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="desk.label")),
                ("ticket", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="desk.ticket")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="ticket",
            name="labels",
            field=models.ManyToManyField(blank=True, through="desk.TicketLabel", to="desk.label"),
        ),
    ]
