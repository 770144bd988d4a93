from labelthrift.store.mirror import Mirror
from tests.support.configs import labels, view
from tests.support.object_store import BUCKET, KEY, SECRET, object_store
from tests.support.stock import notes

CONFIG = view('<Text name="t" value="$text" valueType="url"/>', labels("THING"))


def test_documents_are_read_through_label_studio_or_from_a_listed_host(
    backend, new_project, tmp_path
):
    texts = {f"{note.day}.txt": note.text for note in notes(4)}
    project = new_project([], config=CONFIG)
    with object_store(tmp_path, texts) as url:
        storage = {"project": project.id, "bucket": BUCKET, "s3_endpoint": url, "presign": True}
        storage |= {
            "aws_access_key_id": KEY,
            "aws_secret_access_key": SECRET,
            "use_blob_urls": True,
        }
        path = f"/api/storages/s3/{project.call('POST', '/api/storages/s3/', storage)['id']}"
        project.call("POST", f"{path}/sync")

        before, host = project.snapshot(), url.removeprefix("http://")
        connecting = (
            "connect",
            "--encoder=none",
            "--project",
            project.id,
            "--backend-url",
            backend.url,
        )
        assert f"STORAGE_HOSTS={host} " in backend.run(*connecting, exit_code=2).stderr
        assert project.snapshot() == before
        listed = backend.run(*connecting, "--dry-run", STORAGE_HOSTS=host).stdout
        assert "by hand" in listed

        project.call("PATCH", path, storage | {"presign": False})
        assert backend.connect(project)["queued"] == len(texts)
    mirror = Mirror(backend.database, project.id)
    assert {each.text for each in mirror.tasks(project.queue())} == set(texts.values())
