from fastapi import APIRouter

from outlierlab.app.web.pages import admin, batches, cohorts, samples, sign_in, upload, validations, worklist

router = APIRouter(include_in_schema=False)
for part in (sign_in, worklist, upload, batches, samples, cohorts, validations, admin):
    router.include_router(part.router)
