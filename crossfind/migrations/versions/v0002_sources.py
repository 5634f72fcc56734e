"""Removals that outlast their root, mounts, change times, secrets, companion spaces, stage versions and layout."""

import os

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("library", sa.Column("screened", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("files", sa.Column("ctime_ns", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("library", sa.Column("wipe_due", sa.BigInteger(), nullable=True))
    op.add_column("segments", sa.Column("heading", sa.Text(), nullable=True))
    op.add_column("segments", sa.Column("boxes", sa.LargeBinary(), nullable=True))
    op.create_index("ix_segments_label_page", "segments", ["label", "page"])
    for table, name in (
        ("files", "offline"),
        ("files", "admitted"),
        ("spaces", "is_companion"),
        ("tasks", "refresh"),
        ("segments", "is_pointer"),
    ):
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE files SET offline = true WHERE NOT missing AND root_id IN (SELECT id FROM roots WHERE offline)")
    op.create_table("released", sa.Column("digest", sa.LargeBinary(), nullable=False))
    op.create_table(
        "volumes",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("root_id", Id, nullable=False),
        sa.Column("relative", sa.LargeBinary(), nullable=False),
        sa.Column("filesystem", sa.Text(), nullable=False),
        sa.Column("inode", sa.Text(), nullable=False),
        sa.Column("away", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["root_id"], ["roots.id"], name="fk_volumes_root_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_volumes"),
    )
    op.create_table(
        "versions",
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("format", "stage", name="pk_versions"),
    )
    _move_removals()
    op.drop_column("roots", "excluded")
    op.drop_column("library", "fault")


def _move_removals() -> None:
    choices = op.create_table(
        "choices",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("location", sa.LargeBinary(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_choices"),
    )
    connection = op.get_bind()
    counter: int = connection.execute(sa.text("SELECT counter FROM library")).scalar_one()
    paths = [
        os.path.join(bytes(location), *relative.split(b"/"))
        for location, excluded in connection.execute(sa.text("SELECT location, excluded FROM roots"))
        for relative in bytes(excluded).split(b"\0")
        if relative
    ]
    op.bulk_insert(
        choices, [{"id": id_, "location": path, "removed": True} for id_, path in enumerate(paths, counter + 1)]
    )
    connection.execute(sa.text("UPDATE library SET counter = :counter"), {"counter": counter + len(paths)})
