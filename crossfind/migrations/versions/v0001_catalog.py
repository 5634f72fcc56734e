"""The first format."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "assets",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("warning", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_assets"),
        sa.UniqueConstraint("hash", "format", name="uq_assets_hash_format"),
    )
    op.create_table(
        "changes",
        sa.Column("number", Id, autoincrement=False, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("segment_ids", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_changes"),
    )
    op.create_table(
        "roots",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("location", sa.LargeBinary(), nullable=False),
        sa.Column("offline", sa.Boolean(), nullable=False),
        sa.Column("excluded", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_roots"),
        sa.UniqueConstraint("name", name="uq_roots_name"),
    )
    op.create_table(
        "spaces",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("has_prefixes", sa.Boolean(), nullable=False),
        sa.Column("head_hash", sa.Text(), nullable=False),
        sa.Column("head", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_spaces"),
    )
    op.create_table(
        "collections",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("space_id", Id, nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("projection", sa.LargeBinary(), nullable=True),
        sa.Column("fitted_on", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name="fk_collections_space_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_collections"),
        sa.UniqueConstraint("space_id", "width", name="uq_collections_space_id_width"),
    )
    op.create_table(
        "files",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("root_id", Id, nullable=False),
        sa.Column("relative", sa.LargeBinary(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("mtime_ns", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("asset_id", Id, nullable=True),
        sa.Column("host_id", Id, nullable=True),
        sa.Column("warning", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name="fk_files_asset_id"),
        sa.ForeignKeyConstraint(["host_id"], ["files.id"], name="fk_files_host_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["root_id"], ["roots.id"], name="fk_files_root_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_files"),
        sa.UniqueConstraint("root_id", "relative", name="uq_files_root_id_relative"),
    )
    op.create_index("ix_files_asset_id", "files", ["asset_id"], unique=False)
    op.create_index("ix_files_host_id", "files", ["host_id"], unique=False)
    op.create_index("ix_files_path", "files", ["path"], unique=False)
    op.create_index("ix_files_state_turn_id", "files", ["state", "turn", "id"], unique=False)
    op.create_table(
        "library",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("counter", sa.BigInteger(), nullable=False),
        sa.Column("change_number", sa.BigInteger(), nullable=False),
        sa.Column("change_token", sa.Text(), nullable=False),
        sa.Column("space_id", Id, nullable=True),
        sa.Column("next_space_id", Id, nullable=True),
        sa.Column("detail", sa.Integer(), nullable=True),
        sa.Column("links_stale", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("runner", sa.BigInteger(), nullable=True),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["next_space_id"], ["spaces.id"], name="fk_library_next_space_id"),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name="fk_library_space_id"),
        sa.PrimaryKeyConstraint("id", name="pk_library"),
    )
    op.create_table(
        "segments",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("asset_id", Id, nullable=False),
        sa.Column("stage", sa.Integer(), nullable=True),
        sa.Column("modality", sa.Integer(), nullable=True),
        sa.Column("digest", sa.LargeBinary(), nullable=True),
        sa.Column("detail", sa.Integer(), nullable=True),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("fields", sa.Text(), nullable=True),
        sa.Column("page", sa.Integer(), nullable=True),
        sa.Column("start", sa.Double(), nullable=True),
        sa.Column("end", sa.Double(), nullable=True),
        sa.Column("row", sa.Integer(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("section", sa.Text(), nullable=True),
        sa.Column("part", sa.Text(), nullable=True),
        sa.Column("anchor", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name="fk_segments_asset_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_segments"),
    )
    op.create_index("ix_segments_asset_id_anchor_start", "segments", ["asset_id", "anchor", "start"], unique=False)
    op.create_index("ix_segments_asset_id_id", "segments", ["asset_id", "id"], unique=False)
    op.create_index("ix_segments_digest", "segments", ["digest"], unique=False)
    op.create_index("ix_segments_modality_digest", "segments", ["modality", "digest"], unique=False)
    op.create_table(
        "tasks",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("asset_id", Id, nullable=False),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("skipped", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name="fk_tasks_asset_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sa.UniqueConstraint("asset_id", "stage", name="uq_tasks_asset_id_stage"),
    )
    op.create_index("ix_tasks_turn_id", "tasks", ["turn", "id"], unique=False)
    op.create_table(
        "vectors",
        sa.Column("space_id", Id, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name="fk_vectors_space_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("space_id", "digest", name="pk_vectors"),
    )
    op.create_table(
        "links",
        sa.Column("segment_id", Id, nullable=False),
        sa.Column("file_id", Id, nullable=False),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name="fk_links_file_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["segment_id"], ["segments.id"], name="fk_links_segment_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("segment_id", "file_id", name="pk_links"),
    )
    op.create_index("ix_links_file_id", "links", ["file_id"], unique=False)
    op.create_table(
        "mentions",
        sa.Column("segment_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["segment_id"], ["segments.id"], name="fk_mentions_segment_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("segment_id", "name", name="pk_mentions"),
    )
    first = {"name": secrets.token_hex(8), "token": secrets.token_hex(8), "none": b""}
    connection = op.get_bind()
    connection.execute(sa.text("INSERT INTO changes (number, token, segment_ids) VALUES (0, :token, :none)"), first)
    connection.execute(
        sa.text(
            "INSERT INTO library (id, name, counter, change_number, change_token, links_stale, paused) "
            "VALUES (1, :name, 0, 0, :token, false, false)"
        ),
        first,
    )
