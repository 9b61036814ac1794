from django.db import migrations


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("wakeups", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Schedule",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("wakeups.wakeup",),
        ),
    ]
