"""Upload files, and watch them being scored."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Response, UploadFile
from fastapi.responses import RedirectResponse

from claimsift.core.settings import Options
from claimsift.jobs.results import MAPPING
from claimsift.web.routes.context import Ctx
from claimsift.web.state import uploads
from claimsift.web.views import exports, pages
from claimsift.web.views.advice import for_the_form

router = APIRouter()


def receive(
    ctx: Ctx,
    files: Annotated[list[UploadFile], File(description="Claims or public files, and any TOML mapping.")],
    top: Annotated[int | None, Form(description="How many providers to flag.", le=10**9)] = None,
    year: Annotated[int | None, Form(description="For public files that state theirs nowhere.")] = None,
    day_first: Annotated[bool | None, Form(description="Whether 01/02 is in February.")] = None,
    skip_bad_rows: Annotated[bool, Form(description="Go on past rows that cannot be read.")] = False,
) -> uploads.Upload:
    """Queue the files of a form. The run's own mapping applies unless another is among them."""
    options: Options = {"top": top, "year": year, "day_first": day_first, "skip_bad_rows": skip_bad_rows}
    if (mapping := ctx.run.folder / MAPPING).is_file():
        options["mapping"] = mapping
    return ctx.workbench.uploads.add([(each.filename, each.file) for each in files if each.filename], options)


Received = Annotated[uploads.Upload, Depends(receive)]


@router.get("/score")
def form(ctx: Ctx) -> Response:
    earlier = list(ctx.workbench.uploads.by_id.values())[::-1]
    return ctx.page("score", uploads=earlier, most_bytes=uploads.MOST_BYTES, most_files=uploads.MOST_FILES)


@router.post("/score")
def upload(received: Received) -> Response:
    return RedirectResponse(f"/score/{received.id}", 303)


@router.get("/score/{name}")
def progress(ctx: Ctx, name: str) -> Response:
    # A copy, so that all parts of the page agree on whether the work has ended.
    upload = replace(ctx.workbench.upload(name))
    return pages.page("upload", ctx=ctx, upload=upload, advice=for_the_form(upload.error or ""))


@router.get("/score/{upload}/rejected.csv")
def rejected(ctx: Ctx) -> Response:
    return exports.download(
        ctx.run.dataset.rejected, "rejected", "csv", simulated=ctx.run.manifest["simulated"]
    )


@router.post("/score/{name}/delete")
def delete(ctx: Ctx, name: str) -> Response:
    ctx.workbench.uploads.drop(ctx.workbench.upload(name))
    return RedirectResponse("/score", 303)
