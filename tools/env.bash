# Source this, after `make build`, to use the built package: `source tools/env.bash`.
_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH=$_root/.venv/bin:$PATH
if compgen -G "$_root/.venv/lib/python*/site-packages/ros_wheels_bootstrapper" >/dev/null; then
    export AMENT_PREFIX_PATH=$_root/.venv CMAKE_PREFIX_PATH=$_root/.venv ROS_DISTRO=jazzy
fi
for _setup in "$_root/.venv/interfaces/install/local_setup.bash" "$_root/install/local_setup.bash"; do
    if [ -f "$_setup" ]; then source "$_setup"; fi
done
unset _root _setup
