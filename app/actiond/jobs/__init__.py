"""Work on its way from the API to a worker: uploads, queues, jobs, the result cache and webhooks."""
