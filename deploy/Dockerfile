# From the repository's root: docker build -f deploy/Dockerfile -t tideover .
FROM python:3.12-slim AS build
RUN python -m venv /opt/tideover
COPY requirements/runtime.txt /src/
RUN /opt/tideover/bin/pip install --no-deps --require-hashes -r /src/runtime.txt
COPY . /src
RUN /opt/tideover/bin/pip install --no-deps --no-build-isolation /src

FROM python:3.12-slim
RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/tideover tideover
COPY --from=build /opt/tideover /opt/tideover
ENV PATH=/opt/tideover/bin:$PATH TIDEOVER_HOME=/var/lib/tideover
USER tideover
EXPOSE 8000
ENTRYPOINT ["tideover"]
CMD ["serve", "--host", "0.0.0.0"]
