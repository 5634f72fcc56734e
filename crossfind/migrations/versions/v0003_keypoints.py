"""Pictures' local features."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("segments", sa.Column("keypoints", sa.LargeBinary(), nullable=True))
