"""Configuration, from environment variables that start with OUTLIERLAB_."""

from functools import cache

from pydantic import PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OUTLIERLAB_", hide_input_in_errors=True)

    database_url: str = "sqlite:///outlierlab.db"
    # BLAS threads of a fit. On a busy machine, two run small fits several times slower than one.
    threads: PositiveInt = 1
    fit_seconds: PositiveFloat = 3600
    cache_megabytes: PositiveInt = 1024


@cache
def config() -> Config:
    return Config()
