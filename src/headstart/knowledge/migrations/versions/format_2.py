"""What a result added to the models in closed form."""

import sqlalchemy as sql
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("results", sql.Column("contribution", sql.Double))
